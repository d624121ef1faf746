from steerproof.cli import main

main()
