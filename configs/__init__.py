"""The bundled study configs, installed as `binrrr_cli.configs`."""
