"""A rule's expressions: what they see of a request, and how they fail safe."""
