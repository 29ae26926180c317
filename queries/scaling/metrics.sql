-- about: The metrics that a goal can name.

SELECT DISTINCT name FROM metrics ORDER BY name
