from binrrr_cli.cli import main

main(prog_name="binrrr")
