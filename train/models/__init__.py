"""The models that rank statements: coatt-plus and the paper's."""
