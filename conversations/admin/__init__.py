"""The pages. Importing a module registers its pages and its sections of the inbox."""
