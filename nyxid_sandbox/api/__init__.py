"""NyxID's own routes: identity, inventory, catalog and delegation."""
