"""Files that people write: flow files, mocks and front matter, and the YAML reader under them."""
