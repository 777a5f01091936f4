- id: tensor-tidy
  name: tensor-tidy
  description: Find what stops models and training code on an AI accelerator
  entry: tensor-tidy check --force-exclude
  language: python
  # A file with no extension may be a Python script. The program passes over those that are not.
  files: '(?i)\.(onnx|onnxtxt|pt2|cpp|cc|cxx|c\+\+|h|hpp|hh|hxx|py|pyw|ipynb)$|(^|/)[^./]+$'
  # The program uses every core by itself.
  require_serial: true

- id: tensor-tidy-fix
  name: tensor-tidy --fix
  description: The same, with the safe fixes applied to sources. For a model it prints the command
  entry: tensor-tidy check --force-exclude --fix
  language: python
  files: '(?i)\.(onnx|onnxtxt|pt2|cpp|cc|cxx|c\+\+|h|hpp|hh|hxx|py|pyw|ipynb)$|(^|/)[^./]+$'
  require_serial: true
