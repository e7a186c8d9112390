from boxscore.cli import run_process

run_process()
