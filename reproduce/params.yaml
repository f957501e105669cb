# Options of each stage's command, by their names on the command line.
download:
  out: work/pitt

extract:
  detector: detectron2
  grid: true

train:
  only-with-symbols: true
  seed: 0

rows: [vse, vse-att, vse-p, vse-p-att, vse-coatt, vse-coatt-2, vse-coatt-wt, vse-coatt-2-wt, classifier, annotators, pretrained, vse-p-symbols, symbols-only]
