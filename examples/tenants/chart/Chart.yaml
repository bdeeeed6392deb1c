apiVersion: v2
name: customer
description: A namespace, an app and a PostgreSQL for one customer
version: 1.0.0
