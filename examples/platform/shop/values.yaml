banner: Welcome
# The page that the shop serves. With any other, it starts well and answers 500.
page: catalogue
