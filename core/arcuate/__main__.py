from arcuate.cli.commands import main

main()
