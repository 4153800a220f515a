from mobius.cli.main import main

main()
