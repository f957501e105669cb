"""The pretrained networks' forward passes, each written once for every runtime."""
