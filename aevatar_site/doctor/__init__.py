"""The checks behind `aevatar doctor`. They change nothing, here or in NyxID."""
