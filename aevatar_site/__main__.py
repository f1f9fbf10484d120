from aevatar_site.cli import main

main()
