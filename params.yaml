# Everything is written below this folder. Give each collection of ads its own.
out: work

# Each entry below means what the command's option of that name means. null leaves it out.
sample:
  count: 120
  seed: 0

extract:
  # Point this at your own folder of ads.
  images: work/sample
  preset: small

describe:
  catalogue: null

train:
  variant: coatt-plus
  hops: null
  learning-rate: null
  margin: null
  dropout: null
  seed: 0

evaluate:
  folds: 5
  protocol: challenge
  seeds: null
  # A folder that keeps the run, for coatt compare. Give each setting its own.
  out: null
