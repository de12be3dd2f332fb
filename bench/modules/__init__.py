"""One benchmark a file. bench/run finds each by itself, and knows it by the file's name.

A module has a one-line docstring for `bench/run --list`, and:

    PACKAGES = ["wrk"]     Debian packages that it needs (optional)
    ON_REQUEST = True      to stay out of a run of everything (optional)
    def measure(bench: Bench, report: Report) -> None
"""
