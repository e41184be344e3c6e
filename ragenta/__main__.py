from ragenta.cli import main

main()
