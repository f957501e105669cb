"""An ad's 70 boxes and their features, from DETR or detectron2."""
