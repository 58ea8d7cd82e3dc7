# Settings for the gateways, the admin and the workers of docker-compose.yml: see docs/settings.md.
# Secrets belong in .env.
scenes:
  default:
    ranges: { murmur: 10, say: 50, shout: { radius: 150, height: 50 } }
