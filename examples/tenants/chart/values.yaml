company: A customer
app:
  # The pool's version is its tag.
  image: busybox
database:
  image: postgres:17
  storage: 1Gi
  memory: 128Mi
