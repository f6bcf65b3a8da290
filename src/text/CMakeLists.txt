target_sources(pixlane PRIVATE lexer.cpp parser.cpp printer.cpp)
