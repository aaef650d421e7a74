"""The model families. Each fits plain arrays and hands back ONNX graphs. `catalog.py` lists them."""
