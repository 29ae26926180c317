-- about: The scripts that the runs were of.

SELECT DISTINCT script FROM _scripts WHERE script IS NOT NULL ORDER BY script
