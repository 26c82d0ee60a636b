# yaml-language-server: $schema=../schemas/model.json
# The weights are CC BY-NC 4.0. A snapshot records their digest, so a change to `main` shows.
hub: { repo: facebook/galactica-1.3b, revision: main }
default: false
