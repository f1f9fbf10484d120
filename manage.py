#!/usr/bin/env python
from aevatar_site.cli import main

if __name__ == "__main__":
    main()
