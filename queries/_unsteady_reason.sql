-- about: What to say of a run that has too little steady time to judge its cores.

SELECT CASE
    WHEN NOT EXISTS (FROM settings WHERE name = 'tensorflow') THEN 'the run is too short to tell: it needs 3 seconds'
    WHEN NOT EXISTS (FROM steps) THEN 'no TensorFlow step ran twice'
    ELSE 'the run had less than a second of steady steps'
END AS reason
