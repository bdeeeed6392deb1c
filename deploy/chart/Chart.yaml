apiVersion: v2
name: windlass
description: Workers that run Windlass deploys from a shared Temporal
version: 0.1.0
appVersion: 0.1.0
