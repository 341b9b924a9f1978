site_name: Foreload
site_description: Load forecasting and decision support for electricity and water
use_directory_urls: false # So that links work without a server.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/reference/api/listing.py]

# Web fonts, a `repo_url` and Mermaid would each make the pages call other hosts.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - index.md
  - start.md
  - concepts.md
  - Operate a grid:
      - From a feeder to a plan: jobs/grid.md
      - guides/decisions.md
      - guides/solar.md
      - guides/planning.md
      - guides/fleets.md
      - guides/knowledge.md
  - Trade:
      - From a portfolio to a bid: jobs/trading.md
      - guides/bids.md
      - guides/long-range.md
      - guides/deliveries.md
  - Supply water:
      - From an inflow to an alert: jobs/water.md
      - guides/storage.md
      - guides/monitoring.md
  - Analyse:
      - From a frame to its reasons: jobs/analysis.md
      - guides/explain.md
      - guides/experts.md
      - guides/tables.md
      - guides/gmdh-game.md
  - For every job:
      - guides/reading.md
      - guides/cleaning.md
      - guides/weather.md
      - guides/forecasting.md
      - guides/reports.md
  - Keep it running:
      - guides/service.md
      - guides/console.md
      - guides/stores.md
      - guides/production.md
  - Python API:
      - reference/api/index.md
      - reference/api/decisions.md
      - reference/api/explain.md
      - reference/api/monitoring.md
      - reference/api/tables.md
      - reference/api/metrics.md
  - Reference:
      - reference/cli.md
      - reference/service.md
      - reference/http.md
      - reference/model-file.md
      - reference/limits.md
      - architecture.md
      - extending.md
  - Benchmarks:
      - benchmarks/accuracy.md
      - benchmarks/next-hour.md
      - benchmarks/speed.md
      - benchmarks/cleaning.md
      - benchmarks/incidents.md
      - benchmarks/decisions.md
      - benchmarks/families.md
      - benchmarks/fleet.md
      - benchmarks/interfaces.md
      - benchmarks/leaks.md
      - benchmarks/learners.md
      - benchmarks/long-range.md
      - benchmarks/planning.md
      - benchmarks/monitoring.md
      - benchmarks/reading.md
      - benchmarks/reports.md
      - benchmarks/serving.md
      - benchmarks/solar.md
      - benchmarks/store.md
