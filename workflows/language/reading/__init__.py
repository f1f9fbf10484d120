"""The stages of `parser.parse`: YAML to nodes, nodes to steps, then the checks across steps."""
