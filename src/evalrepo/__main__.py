from evalrepo.cli.main import main

main()
