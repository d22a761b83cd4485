format:
  line_width: 100
lint:
  # Naming patterns, docstrings, statement counts, indentation, and commands newer than the linter.
  disabled_codes: [C0103, C0111, C0113, C0307, E1126, R0912, R0915]
