"""The routes, by subject. Each checks a request, hands the work on and shapes the answer."""
