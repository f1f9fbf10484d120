from nyxid_sandbox.cli import main

main()
