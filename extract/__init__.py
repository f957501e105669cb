"""Stage one: everything that runs a pretrained network."""

import os

# These libraries read the switches when they are first imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

# OpenVINO has a switch of its own for holding a CPU back, and crashes if it disagrees with oneDNN's.
if limit := os.environ.get("ONEDNN_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", limit)
