from foxflow.cli import main

main()
