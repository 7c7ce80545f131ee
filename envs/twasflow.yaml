# micromamba create -f envs/twasflow.yaml    (or conda env create -f ...)
name: twasflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
      - ..
