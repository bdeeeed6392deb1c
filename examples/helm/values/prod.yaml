# A project keeps the values of each chart under the name of that chart.
cache:
  maxMemory: 1gb
