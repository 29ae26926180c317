"""Reference programs. Each is faulty as it stands and healthy with --fixed."""
