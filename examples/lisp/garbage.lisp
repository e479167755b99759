; Makes 160 MB of garbage, 200 calls deep. Each call keeps a list, and adds it up afterward.

(define churn
  (lambda (rounds)
    (while (< 0 rounds)
      (range 0 2000)
      (set! rounds (- rounds 1)))
    0))

(define descend
  (lambda (depth kept)
    (if (= depth 0)
        (churn 2000)
        (+ (descend (- depth 1) (list (- depth 1))) (car kept)))))

(descend 200 (list 200))
