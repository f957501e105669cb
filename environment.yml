# coatt with detectron2, which is not on PyPI. Run in the checkout:
#   conda env create -f environment.yml && conda activate coatt
# The solver takes CUDA builds where it finds a driver, and CPU builds elsewhere.
name: coatt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - detectron2=0.6
  - pytorch=2.10
  - torchvision
  - setuptools<82 # detectron2's model zoo imports pkg_resources
  - pip
  - pip:
      - --editable .[dvc]
