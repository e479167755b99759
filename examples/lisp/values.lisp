; A closure that assigns to its variable, natives that call closures, and symbols.

(define sum (let ((total 0)) (lambda (n) (set! total (+ total (* n n))) (list total))))

(list (map sum (range 1 4)) (sort (list 3 1 2) (lambda (a b) (< (car (list b)) a)))
      (= (quote ab) (symbol (quote a) (quote b))) (< 2 1) (cons 1 (/ 6 3)))
