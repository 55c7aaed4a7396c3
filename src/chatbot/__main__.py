from chatbot.ui.cli.main import main

main()
