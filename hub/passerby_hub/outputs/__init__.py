"""Carries events to other programs: MQTT, webhooks and Prometheus."""
