dnl What recording needs.
