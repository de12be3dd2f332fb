"""A run in which every name that a program controls is hostile."""

CALLER = '(stray)</script><!--<hr id="stray">;"\x1b[2J\udcff\n\u202e{{script}}'
LEAF = "stray leaf 12"

# How the caller's name is shown.
SHOWN_CALLER = r'(stray)</script><!--<hr id="stray">;"\x1b[2J\xff\x0a\xe2\x80\xae{{script}}'


def profile_odd_names(rig):
    program = rig.compile("exports/odd_names.c", "-pg")
    renames = ("--redefine-sym", f"odd_caller={CALLER}", "--redefine-sym", f"odd_leaf={LEAF}")
    rig.run("objcopy", *renames, program)
    rig.profile(program, run_options=("--name", '<hr id="stray">', "--label", "who=<hr>\"\\"))


def is_plain_text(text):
    """Rig decodes a byte that is not UTF-8 as a lone surrogate, which is not printable either."""
    return all(character.isprintable() or character in "\n\t" for character in text)
