from boxscore.cli import main

raise SystemExit(main())
