"""`aevatar workflows`: a client of a gateway, which loads no settings and opens no database."""
