"""Routes under /_sandbox/ that arrange and inspect the world. NyxID has nothing like them."""
