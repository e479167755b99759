; Makes 2 GB of cyclic garbage in a loop that is 200 calls deep. Each turn also assigns to a global and to a
; variable of the outermost call, interns a new symbol, and adds a result to a vector or a table of each.

(define turns 20000)
(define last ())
(define results (vector))
(define index (table))

; A closure that holds itself, and a list.
(define knot
  (lambda (size)
    (let ((self ()) (ballast (range 0 size)))
      (set! self (lambda () (list self ballast)))
      self)))

(define descend
  (lambda (depth kept bottom)
    (if (= depth 0)
        (bottom)
        (+ (descend (- depth 1) (list (- depth 1)) bottom) (car kept)))))

(let ((turn 0) (latest ()) (own-results (vector)) (own-index (table)))
  (list
    (descend 200 (list 200)
      (lambda ()
        (while (< turn turns)
          (set! last (knot 1250))
          (set! latest (cons (symbol (quote turn-) turn) (knot 1250)))
          (push! (if (= (% turn 2) 0) results own-results) (list turn))
          (put! (if (= (% turn 2) 0) index own-index) turn (list turn))
          (set! turn (+ turn 1)))
        0))
    (car latest)
    (get results 17) (get own-results 17) (get index 18) (get own-index 19)
    (+ (length results) (length own-index))))
