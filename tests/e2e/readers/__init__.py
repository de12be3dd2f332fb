"""The real programs that read gprofd's pages, exports and HTTP answers, and a hostile run for them."""
